package clip

import "testing"

func TestText_NeverSplitsACharacter(t *testing.T) {
	for limit, want := range map[int]string{0: "", 1: "a", 2: "a", 3: "aé", 4: "aéb", 9: "aéb"} {
		if got := Text("aéb", limit); got != want {
			t.Errorf("Text(aéb, %d) = %q, want %q", limit, got, want)
		}
	}
}
