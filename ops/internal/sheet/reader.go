// Package sheet reads CSV files as people and spreadsheets save them. What
// could mean two things is an error that names the line and the remedy.
package sheet

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-dlock/dlock/internal/display"
)

const (
	headerWithin = 64 << 10
	maxRowSize   = 1 << 20
)

// Conventions settle what a file leaves ambiguous. Either may be empty.
type Conventions struct {
	DateOrder   string // dmy or mdy
	DecimalMark string // dot or comma
}

// A Column is a position in a row, or Absent.
type Column int

// Absent is a column that the file does not have. Its cells are empty.
const Absent Column = -1

// A Header is the names of the columns.
type Header []string

// Find returns the first of names that is there, whatever its case, spaces and punctuation.
func (h Header) Find(names ...string) Column {
	for _, name := range names {
		if i := slices.IndexFunc(h, func(cell string) bool { return fold(cell) == fold(name) }); i >= 0 {
			return Column(i)
		}
	}
	return Absent
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// A Reader streams the rows under a header. Its first error ends the rows, and Close returns it.
type Reader struct {
	Header

	Conventions
	name   string
	file   *os.File
	source *budget
	csv    *csv.Reader
	above  int // lines above the header
	row    []string
	err    error
	times  map[string]time.Time
	first  struct{ number, mark string } // the first number that showed a decimal mark
}

// Open reads up to the first row that has one of each set of required names, and another cell.
func Open(name string, conventions Conventions, required ...[]string) (*Reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r := &Reader{Conventions: conventions, name: name, file: file, times: make(map[string]time.Time)}
	if err := r.start(required); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), file.Close())
	}
	return r, nil
}

func (r *Reader) start(required [][]string) (err error) {
	raw := bufio.NewReader(r.file)
	var unpacked io.Reader = raw
	switch magic, _ := raw.Peek(4); { // a fault shows again below
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err = gzip.NewReader(raw)
		if err != nil {
			return err
		}
	case string(magic) == "PK\x03\x04", string(magic) == "PAR1":
		return errors.New("it is a workbook, a zip or a Parquet file; save it as CSV")
	}
	r.source = &budget{transform.NewReader(unpacked, encoding.BOMOverride(transform.Nop)), maxRowSize}
	text := bufio.NewReaderSize(r.source, headerWithin)
	head, err := text.Peek(headerWithin)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(bytes.TrimSpace(head)) == 0:
		return errors.New("it is empty")
	case bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n"))+1:
		return errors.New("its lines end in CR alone; save it as CSV UTF-8")
	}

	missing, offset := required, 0
	for line := range bytes.Lines(head) {
		for _, separator := range ",;\t|" {
			header, _ := newCSV(bytes.NewReader(line), separator).Read() // then it is not the header
			lacking := slices.DeleteFunc(slices.Clone(required), func(names []string) bool { return Header(header).Find(names...) != Absent })
			if len(lacking) == 0 && isHeader(header) {
				_, _ = text.Discard(offset) // it has been peeked at
				r.Header, r.csv = header, newCSV(text, separator)
				_, err = r.csv.Read()
				return errors.Join(err, r.checkUnique(required))
			} else if len(lacking) > 0 && len(lacking) < len(missing) {
				missing = lacking
			}
		}
		offset, r.above = offset+len(line), r.above+1
	}
	return fmt.Errorf("it has no header row with a column named %s", strings.Join(missing[0], " or "))
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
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

// A budget keeps a quote that is never closed from taking the whole file into memory.
type budget struct {
	io.Reader
	left int
}

func (b *budget) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, fmt.Errorf("a row is over the limit of %d MiB; is a quote left open?", maxRowSize>>20)
	}
	n, err := b.Reader.Read(p)
	b.left -= n
	return n, err
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// Next moves to the next row that is not empty, or the header again as where files were joined.
func (r *Reader) Next() bool {
	r.csv.ReuseRecord = true
	for r.err == nil {
		r.source.left = maxRowSize
		row, err := r.csv.Read()
		if errors.Is(err, io.EOF) {
			return false
		} else if parsing, isSyntax := errors.AsType[*csv.ParseError](err); isSyntax {
			r.err = fmt.Errorf("%s:%d: %w", r.name, r.above+parsing.StartLine, parsing.Err)
		} else if err != nil {
			r.err = fmt.Errorf("%s: %w", r.name, err)
		} else if !isBlank(row) && !slices.Equal(row[1:], r.Header[1:]) {
			r.row = row
			if shared := min(len(row), len(r.Header)); !isBlank(row[shared:]) || !isBlank(r.Header[shared:]) {
				r.Fail(fmt.Errorf("the row has %s, and the header %d", display.Count(len(row), "cell"), len(r.Header)))
			}
			return r.err == nil
		}
	}
	return false
}

// Fail ends the rows with an error about this one.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		line, _ := r.csv.FieldPos(0)
		r.err = fmt.Errorf("%s:%d: %w", r.name, r.above+line, err)
	}
}

// Close returns the error that ended the rows, if one did.
func (r *Reader) Close() error { return errors.Join(r.err, r.file.Close()) }
