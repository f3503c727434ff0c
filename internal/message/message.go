// Package message gives a sentence a code and values, so that the console can word it in
// any language. web/src/i18n has the translations, and a test of it finds each code here.
package message

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Message is a sentence in English, and what it takes to say it in other words.
// The value "cause" is the text of another system's error, which nobody can translate.
type Message struct {
	Text   string            `json:"-"`
	Code   string            `json:"code,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	Field  string            `json:"field,omitempty"` // the part of a request that it is about
}

// placeholder is {name}, or "{name}" for a value that is quoted as in Go.
var placeholder = regexp.MustCompile(`"\{\w+\}"|\{\w+\}`)

func nameOf(placeholder string) string { return strings.Trim(placeholder, `"{}`) }

// New fills the placeholders of form with values, in order.
func New(code, form string, values ...any) Message {
	m := Message{Code: code, Values: make(map[string]string)}
	m.Text = placeholder.ReplaceAllStringFunc(form, func(found string) string {
		value := fmt.Sprint(values[len(m.Values)])
		m.Values[nameOf(found)] = value
		if found[0] == '"' {
			return strconv.Quote(value)
		}
		return value
	})
	return m
}

// Plain returns a message without a code, for what only a program can provoke.
func Plain(text string) Message { return Message{Text: text} }

// Cause returns a message that is all another system's words.
func Cause(err error) Message { return New("cause", "{cause}", err) }

// At returns m as being about a field.
func (m Message) At(field string) Message {
	m.Field = field
	return m
}

func (m Message) Error() string { return m.Text }

// A Form is the wording of a message that is stored as its text. It is part of the
// stored format, since [Parse] must know what earlier releases wrote.
type Form struct {
	code, text string
	pattern    func() *regexp.Regexp
}

// NewForm takes text as [New] does.
func NewForm(code, text string) Form {
	return Form{code, text, sync.OnceValue(func() *regexp.Regexp {
		pattern, between := "", placeholder.Split(text, -1)
		for i, found := range placeholder.FindAllString(text, -1) {
			value := `(.*?)`
			if found[0] == '"' {
				value = `("(?:[^"\\]|\\.)*")`
			}
			pattern += regexp.QuoteMeta(between[i]) + value
		}
		return regexp.MustCompile(`(?s)^` + pattern + regexp.QuoteMeta(between[len(between)-1]) + `$`)
	})}
}

// With fills the form's placeholders.
func (f Form) With(values ...any) Message { return New(f.code, f.text, values...) }

// Parse returns the message that has text, in the first of forms that fits, or nil.
func Parse(text string, forms ...Form) *Message {
	for _, f := range forms {
		match := f.pattern().FindStringSubmatch(text)
		if match == nil {
			continue
		}
		m := &Message{Text: text, Code: f.code, Values: make(map[string]string)}
		for i, found := range placeholder.FindAllString(f.text, -1) {
			value := match[i+1]
			if unquoted, err := strconv.Unquote(value); found[0] == '"' && err == nil {
				value = unquoted
			}
			m.Values[nameOf(found)] = value
		}
		return m
	}
	return nil
}
