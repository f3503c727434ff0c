package webapi

import (
	"encoding/json"
	"time"
)

// A Time is Unix milliseconds, which every database keeps alike. In JSON it is RFC 3339.
type Time int64

// Now returns the time on this instance's clock.
func Now() Time { return TimeOf(time.Now()) }

// TimeOf returns t without what is finer than a millisecond.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Ago returns the time that is d before now.
func Ago(d time.Duration) Time { return TimeOf(time.Now().Add(-d)) }

// UTC returns t as a [time.Time].
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) { return t.UTC().MarshalJSON() }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Time) UnmarshalJSON(data []byte) error {
	var parsed time.Time
	err := json.Unmarshal(data, &parsed)
	*t = TimeOf(parsed)
	return err
}

// Milliseconds returns d for JSON, to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
