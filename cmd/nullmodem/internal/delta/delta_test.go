package delta

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"image"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

// decode follows the package comment.
func decode(t *testing.T, earlier *Picture, width, height int, encoded []byte) *Picture {
	t.Helper()
	inflater, err := zlib.NewReader(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	plain, err := io.ReadAll(inflater)
	if err != nil {
		t.Fatal(err)
	}
	take := func(n int) (taken []byte) {
		taken, plain = plain[:n], plain[n:]
		return taken
	}
	across := (width + 15) / 16
	blocks := take(3 * across * ((height + 15) / 16))
	colours := append(make([]byte, 4), take(4*int(take(1)[0]))...)
	p := &Picture{width, height, make([]uint32, width*height)}
	for i := 0; i < len(blocks); i += 3 {
		left, top := i/3%across*16, i/3/across*16
		for y := top; y < min(top+16, height); y++ {
			for x := left; x < min(left+16, width); x++ {
				var pixel uint32
				if blocks[i+2] != 0 && len(colours) > 4 {
					pixel = binary.LittleEndian.Uint32(colours[4*int(take(1)[0]):])
				} else if blocks[i+2] != 0 {
					pixel = binary.LittleEndian.Uint32(take(4))
				}
				if pixel == 0 {
					pixel = earlier.at(x+int(int8(blocks[i])), y+int(int8(blocks[i+1])))
				}
				p.Pix[y*width+x] = pixel
			}
		}
	}
	if len(plain) > 0 {
		t.Fatalf("%d bytes are left over", len(plain))
	}
	return p
}

// world is noise, so that nothing but motion makes a view of it cheap.
func world(random *rand.Rand, colours int) *image.RGBA {
	w := image.NewRGBA(image.Rect(0, 0, 512, 512))
	for i := 0; i < len(w.Pix); i += 4 {
		binary.LittleEndian.PutUint32(w.Pix[i:], uint32(random.IntN(colours))*0x030507)
	}
	return w
}

func view(w *image.RGBA, x, y, width, height int) *Picture {
	p := new(Picture)
	p.Set(w.SubImage(image.Rect(x, y, x+width, y+height)).(*image.RGBA))
	return p
}

func TestPicturesArriveExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var e Encoder
	for _, colours := range []int{1, 4, 255, 256, 5000} {
		w, earlier := world(random, colours), &Picture{}
		width, height := 96, 80
		for frame := range 40 {
			if frame%8 == 7 {
				width, height = 1+random.IntN(100), 1+random.IntN(100)
			}
			picture := view(w, random.IntN(12), frame%2*random.IntN(12), width, height)
			picture.Pix[random.IntN(len(picture.Pix))] = opaque
			got := decode(t, earlier, width, height, e.Append(nil, earlier, picture))
			if !slices.Equal(got.Pix, picture.Pix) {
				t.Fatalf("frame %d in %d colours differs", frame, colours)
			}
			earlier = picture
		}
	}
}

func TestScrollingCostsOnlyTheNewEdge(t *testing.T) {
	w := world(rand.New(rand.NewPCG(3, 4)), 16)
	earlier := view(w, 100, 100, 256, 240)
	var e Encoder
	for _, by := range []image.Point{{}, {1, 0}, {-3, 0}, {0, 4}, {2, -2}, {30, 0}} {
		edge := max(by.X, -by.X)*240 + max(by.Y, -by.Y)*256
		if size := len(e.Append(nil, earlier, view(w, 100+by.X, 100+by.Y, 256, 240))); size > edge*3/2+100 {
			t.Errorf("scrolling by %v takes %d bytes for %d new pixels", by, size, edge)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	w := world(rand.New(rand.NewPCG(3, 4)), 16)
	earlier := view(w, 0, 0, 256, 240)
	for name, x := range map[string]int{"still": 0, "scrolling": 2, "all new": 200} {
		b.Run(name, func(b *testing.B) {
			var e Encoder
			var buf []byte
			picture := view(w, x, 0, 256, 240)
			for b.Loop() {
				buf = e.Append(buf[:0], earlier, picture)
			}
			b.ReportMetric(float64(len(buf)), "bytes")
		})
	}
}
