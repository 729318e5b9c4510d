package delta

import (
	"image"
	"slices"
)

const (
	// A wide search tries every motion up to nearReach, and those along an axis up to
	// farReach, which is eight frames of a brisk scroll.
	nearReach, farReach = 6, 32
	// fewPixels is how many of a block's may differ without a wide search.
	fewPixels = 24
	// After maxFailures wide searches that did not help, as in a fade or a film, only
	// every rareSearch-th block gets one.
	maxFailures, rareSearch = 12, 16
	// maxRecent is how many motions are remembered: layers and sprites move differently.
	maxRecent = 6
)

// wideMotions are those of a wide search, the shortest first.
var wideMotions = func() (motions []image.Point) {
	for y := -farReach; y <= farReach; y++ {
		for x := -farReach; x <= farReach; x++ {
			if x == 0 || y == 0 || max(x, -x, y, -y) <= nearReach {
				motions = append(motions, image.Pt(x, y))
			}
		}
	}
	slices.SortStableFunc(motions, func(a, b image.Point) int { return a.X*a.X + a.Y*a.Y - b.X*b.X - b.Y*b.Y })
	return motions
}()

// search finds where a picture's blocks were in an earlier one.
type search struct {
	earlier, picture *Picture
	recent           []image.Point // the last block's first
	failures         int
}

func (s *search) begin(earlier, picture *Picture) {
	*s = search{earlier: earlier, picture: picture, recent: append(s.recent[:0], image.Point{})}
}

// find returns a block's motion, and how many of its pixels differ even so.
func (s *search) find(block image.Rectangle) (best image.Point, least int) {
	least = block.Dx() * block.Dy()
	if s.earlier.Width == 0 {
		return best, least
	}
	try := func(motion image.Point) {
		if n := s.differing(block, motion, least); n < least {
			best, least = motion, n
		}
	}
	for _, motion := range s.recent {
		try(motion)
	}
	try(image.Point{})
	if before := least; least > fewPixels {
		if s.failures < maxFailures || s.failures%rareSearch == 0 {
			for _, motion := range wideMotions {
				if least > 0 && s.promises(block, motion, least) {
					try(motion)
				}
			}
		}
		if least > before/2 {
			s.failures++
		}
	}
	others := slices.DeleteFunc(s.recent, func(motion image.Point) bool { return motion == best })
	s.recent = slices.Insert(others[:min(len(others), maxRecent-1)], 0, best)
	return best, least
}

// promises guesses from a block's diagonal whether a motion could leave well under
// limit pixels differing.
func (s *search) promises(block image.Rectangle, motion image.Point, limit int) bool {
	allowed := limit / (2 * blockSize)
	for i := range min(block.Dx(), block.Dy()) {
		x, y := block.Min.X+i, block.Min.Y+i
		if s.picture.Pix[y*s.picture.Width+x] != s.earlier.at(x+motion.X, y+motion.Y) {
			allowed--
			if allowed < 0 {
				return false
			}
		}
	}
	return true
}

// differing counts the pixels of a block that a motion gets wrong. It may stop at limit.
func (s *search) differing(block image.Rectangle, motion image.Point, limit int) int {
	width := s.picture.Width
	inside := block.Intersect(image.Rect(0, 0, width, s.picture.Height).Sub(motion))
	n := block.Dx()*block.Dy() - inside.Dx()*inside.Dy()
	for y := inside.Min.Y; y < inside.Max.Y && n < limit; y++ {
		row := s.picture.Pix[y*width:][inside.Min.X:inside.Max.X]
		source := s.earlier.Pix[(y+motion.Y)*width+inside.Min.X+motion.X:][:len(row)]
		for x, pixel := range row {
			if pixel != source[x] {
				n++
			}
		}
	}
	return n
}
