package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
)

// ErrNoHeader means that no row has the names that are needed.
var ErrNoHeader = errors.New("it has no header row")

// ErrNoKind means that a file is of none of the kinds that were asked for.
var ErrNoKind = errors.New("it has none of the expected columns")

// A Column is a position in a row, or Absent.
type Column int

// Absent is a column that the file does not have. Its cells are empty.
const Absent Column = -1

// A Header is the names of the columns.
type Header []string

// Find returns the first of names that is there, whatever its case, spaces and punctuation.
func (h Header) Find(names ...string) Column {
	for _, name := range names {
		if i := slices.IndexFunc(h, func(cell string) bool { return Fold(cell) == Fold(name) }); i >= 0 {
			return Column(i)
		}
	}
	return Absent
}

// Name returns what to call a column in a message.
func (h Header) Name(c Column) string {
	return cmp.Or(strings.TrimSpace(h[c]), fmt.Sprint("column ", c+1))
}

// Fold returns a name without its case, spaces and punctuation.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// A line is one of a file's first, split at one of the separators that it may have.
type line struct {
	cells          []string
	separator      rune
	number, offset int
}

// lines tries each separator. The right one is that which gives the header, so none is guessed from counts.
func lines(head []byte) iter.Seq[line] {
	return func(yield func(line) bool) {
		number, offset := 0, 0
		for text := range bytes.Lines(head) {
			for _, separator := range ",;\t|" {
				cells, _ := newCSV(bytes.NewReader(text), separator).Read() // then it is not the header
				if !yield(line{cells, separator, number, offset}) {
					return
				}
			}
			number, offset = number+1, offset+len(text)
		}
	}
}

func (r *Reader) startAt(text *bufio.Reader, header line) error {
	_, _ = text.Discard(header.offset) // it has been peeked at
	r.Header, r.csv, r.above = header.cells, newCSV(text, header.separator), header.number
	_, err := r.csv.Read()
	return err
}

func (r *Reader) findNamedHeader(text *bufio.Reader, head []byte, required [][]string) error {
	missing := required
	for l := range lines(head) {
		lacking := slices.DeleteFunc(slices.Clone(required), func(names []string) bool { return Header(l.cells).Find(names...) != Absent })
		if len(lacking) == 0 && isHeader(l.cells) {
			return errors.Join(r.startAt(text, l), r.checkUnique(required))
		} else if len(lacking) > 0 && len(lacking) < len(missing) {
			missing = lacking
		}
	}
	return fmt.Errorf("%w with a column named %s", ErrNoHeader, strings.Join(missing[0], " or "))
}

func hasColumn(head []byte, names []string) bool {
	for l := range lines(head) {
		if Header(l.cells).Find(names...) != Absent {
			return true
		}
	}
	return false
}

func (r *Reader) findHeaderAboveTimes(text *bufio.Reader, head []byte) (found bool) {
	above := make(map[rune]line)
	for l := range lines(head) {
		if isBlank(l.cells) {
			continue
		}
		header := above[l.separator]
		if _, err := r.parseTime(strings.TrimSpace(l.cells[0])); len(l.cells) > 1 && (err == nil || errors.Is(err, errDateOrder)) {
			return len(header.cells) == len(l.cells) && r.startAt(text, header) == nil
		}
		above[l.separator] = l
	}
	return false
}

// isHeader tells one from a title such as "Date,2026-01-01".
func isHeader(cells []string) bool {
	names := 0
	for _, cell := range cells {
		if strings.ContainsFunc(cell, unicode.IsLetter) {
			names++
		}
	}
	return names >= 2
}

func (r *Reader) checkUnique(required [][]string) error {
	for _, names := range required {
		if first := r.Find(names...); r.Header[first+1:].Find(r.Header[first]) != Absent {
			return fmt.Errorf("it has two columns named %s", r.Header[first])
		}
	}
	return nil
}
