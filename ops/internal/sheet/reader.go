// Package sheet reads CSV files, workbooks and Parquet files as people and spreadsheets save them. What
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

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-dlock/dlock/internal/display"
)

const (
	headerWithin = 64 << 10
	maxRowSize   = 1 << 20
)

// Conventions settle what a file leaves ambiguous. Any may be empty.
type Conventions struct {
	DateOrder   string         // dmy or mdy
	DecimalMark string         // dot or comma
	Zone        *time.Location // of a time that names none, in place of UTC
}

// A Reader streams the rows under a header. Its first error ends the rows, and Close returns it.
type Reader struct {
	Header

	Conventions
	IsMonthFirst bool // in a date without dots, unless DateOrder is set

	name       string
	file       *os.File
	source     *budget
	csv        *csv.Reader
	isWorkbook bool
	above      int // lines above the header
	row        []string
	err        error
	times      map[string]time.Time
	first      struct{ number, mark string } // the first number that showed a decimal mark
}

// Open reads up to the first row that has one of each set of required names, and another cell.
func Open(name string, conventions Conventions, required ...[]string) (*Reader, error) {
	return open(name, conventions, func(r *Reader, text *bufio.Reader, head []byte) error { return r.findNamedHeader(text, head, required) })
}

// OpenOneOf is like Open for the first kind of file whose names are there. The error is
// [ErrNoKind] unless some kind has at least its first set, which should tell it from the others.
func OpenOneOf(name string, conventions Conventions, kinds ...[][]string) (_ *Reader, kind int, _ error) {
	r, err := open(name, conventions, func(r *Reader, text *bufio.Reader, head []byte) error {
		nearest := ErrNoKind
		for kind = range kinds {
			err := r.findNamedHeader(text, head, kinds[kind])
			if r.Header != nil {
				return err
			} else if errors.Is(nearest, ErrNoKind) && hasColumn(head, kinds[kind][0]) {
				nearest = err
			}
		}
		return nearest
	})
	return r, kind, err
}

// OpenSeries is like Open for one set of names of a column of times, which it returns. If no row has any, the
// header is the row above the first that starts with a time, as in the downloads of CloudWatch and Azure Monitor.
func OpenSeries(name string, conventions Conventions, names []string) (_ *Reader, times Column, _ error) {
	r, err := open(name, conventions, func(r *Reader, text *bufio.Reader, head []byte) error {
		err := r.findNamedHeader(text, head, [][]string{names})
		switch {
		case r.Header != nil:
			times = r.Find(names...)
		case r.findHeaderAboveTimes(text, head):
			err = nil
		default:
			return err
		}
		if namesUTC.MatchString(r.Header[times]) { // as in "TimeGenerated [UTC]"
			r.Zone = time.UTC
		}
		return err
	})
	return r, times, err
}

func open(name string, conventions Conventions, findHeader func(r *Reader, text *bufio.Reader, head []byte) error) (*Reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r := &Reader{Conventions: conventions, name: name, file: file, times: make(map[string]time.Time)}
	text, head, err := r.unpack()
	if err == nil {
		err = findHeader(r, text, head)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), file.Close())
	}
	return r, nil
}

// unpack returns the file as text, and its head, in which the header must be.
func (r *Reader) unpack() (text *bufio.Reader, head []byte, err error) {
	raw := bufio.NewReader(r.file)
	var unpacked io.Reader = raw
	switch magic, _ := raw.Peek(4); { // a fault shows again below
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err = gzip.NewReader(raw)
	case string(magic) == "PK\x03\x04":
		r.isWorkbook, r.DecimalMark = true, "dot"
		unpacked, err = workbookAsCSV(raw)
	case string(magic) == "PAR1":
		r.DecimalMark = "dot"
		unpacked, err = parquetAsCSV(r.file)
	}
	if err != nil {
		return nil, nil, err
	}
	r.source = &budget{transform.NewReader(unpacked, encoding.BOMOverride(transform.Nop)), maxRowSize}
	text = bufio.NewReaderSize(r.source, headerWithin)
	head, err = text.Peek(headerWithin)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case len(bytes.TrimSpace(head)) == 0:
		return nil, nil, errors.New("it is empty")
	case bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n"))+1:
		return nil, nil, errors.New("its lines end in CR alone; save it as CSV UTF-8")
	}
	return text, head, nil
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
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

// Row returns the cells as they are, until the next row.
func (r *Reader) Row() []string { return r.row }

// Fail ends the rows with an error about this one.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		line, _ := r.csv.FieldPos(0)
		r.err = fmt.Errorf("%s:%d: %w", r.name, r.above+line, err)
	}
}

// Close returns the error that ended the rows, if one did.
func (r *Reader) Close() error { return errors.Join(r.err, r.file.Close()) }
