package message_test

import (
	"fmt"
	"testing"

	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/testenv"
)

func TestStoredTextGivesBackItsValues(t *testing.T) {
	other, form := message.NewForm("other", "sold {n}"), message.NewForm("short", `"{sku}" (is) short: {left} left`)
	testenv.Equal(t, "the text", form.With("a\tb", 3).Text, `"a\tb" (is) short: 3 left`)
	for _, sku := range []string{"tea", "", "茶", `" (is) short: 9 left`, "{left}", `a\`, "a\nb", "\xff"} {
		written := form.With(sku, 3)
		read := message.Parse(written.Text, other, form)
		testenv.Equal(t, sku, fmt.Sprint(read.Code, read.Values), fmt.Sprint("short", map[string]string{"sku": sku, "left": "3"}))
	}
	testenv.Equal(t, "other text", message.Parse("they sold 3", other, form), nil)
}
