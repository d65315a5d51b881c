package datetime

import "testing"

func FuzzTheUsualStampEqualsTheScannedOne(f *testing.F) {
	f.Add("2020-02-21 08:30:59")
	f.Fuzz(func(t *testing.T, text string) {
		if fast, ok := usualStamp(text); ok {
			if want, err := scanStamp(text); fast != want || err != nil {
				t.Errorf("%q gives %+v, not %+v and %v", text, fast, want, err)
			}
		}
	})
}
