package page

import (
	"context"
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// errOtherSave ends a game with no room before its first frame, so that it starts again.
var errOtherSave = errors.New("the player has taken another save")

type offerView struct {
	Earlier bool      `json:"earlier"`
	Time    time.Time `json:"time"`
}

func viewOffer(offer *play.Offer) *offerView {
	if offer == nil {
		return nil
	}
	return &offerView{offer.Earlier, offer.Time}
}

// playAloneFromSave plays a game with no room, from the save that the player chooses.
func (s *Server) playAloneFromSave(ctx context.Context, a *activity, config play.Config) error {
	err := a.Alone(ctx, config)
	if !errors.Is(err, errOtherSave) {
		return err
	}
	s.steer(a, func() { config.Save, a.takeSave = a.takeSave, "" })
	return a.Alone(ctx, config)
}

// useSave answers an offer.
func (s *Server) useSave(c command) error {
	a, session := s.activity()
	if session != nil {
		return session.UseSave(c.On)
	}
	if a != nil {
		s.steer(a, func() {
			if c.On && a.offer != nil {
				a.takeSave = a.offer.Path
			}
			a.offer = nil
		})
	}
	return nil
}

func (s *Server) tellOfSave(a *activity, e play.Event) {
	var text string
	switch {
	case e.Kind == play.Offered:
		if a.Alone != nil && (!a.first || s.config.Play.Frames == 0) {
			s.steer(a, func() { a.offer = e.Offer })
		}
	case e.Kind == play.Saved:
		text = "The save is in " + e.Path
	case e.Kind == play.Recorded && a.first && s.config.Play.Record != "":
		text = "The recording is in " + e.Path
	case e.Kind == play.Recorded:
		text = "The match is under Recordings."
	case s.hasOffer(a): // which save it will be is still open
	case e.Source == play.OwnSave:
		text = "The game starts from your save."
	case e.Source == play.HostSave:
		text = "The game starts from the host's save. Yours stays as it is."
	}
	if text != "" {
		s.tabs.notify(text, false)
	}
}

func (s *Server) hasOffer(a *activity) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return a.offer != nil
}
