package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// formulaStarts make a spreadsheet compute a cell.
const formulaStarts = "=+-@\t\r"

// Inert returns text that a spreadsheet shows and does not compute. [Reader.Text] undoes it.
func Inert(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

func isFormula(text string) bool {
	bare := strings.TrimLeft(text, "' ")
	return bare != "" && strings.ContainsRune(formulaStarts, rune(bare[0]))
}

// Text returns a cell without the space around it. NULL is empty, and a no-break space is a plain one.
// To keep it, clone it, or the whole row is kept.
func (r *Reader) Text(c Column) string {
	if c == Absent || int(c) >= len(r.row) {
		return ""
	}
	text := strings.ReplaceAll(strings.TrimSpace(r.row[c]), "\u00a0", " ")
	if strings.EqualFold(text, "null") {
		return ""
	} else if isFormula(text) {
		return strings.TrimPrefix(text, "'")
	}
	return text
}

func (r *Reader) refuse(c Column, why error) {
	r.Fail(fmt.Errorf("%s %.60q %w", r.Name(c), r.Text(c), why))
}

var (
	spelledNumber = map[string]*regexp.Regexp{
		"dot":   regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, '\x{202f}]\d{3})+)(\.\d*)?([eE][-+]?\d{1,3})?$`),
		"comma": regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([. '\x{202f}]\d{3})+)(,\d*)?([eE][-+]?\d{1,3})?$`),
	}
	plainNumber = map[string]*strings.Replacer{
		"dot":   strings.NewReplacer(",", "", " ", "", "'", "", "\u202f", ""),
		"comma": strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "\u202f", ""),
	}
)

var noValue = []string{"", "nan", "na", "n/a", "#n/a", "-", "--"}

// HasValue is false of a cell that is empty, or says that nothing was measured.
func (r *Reader) HasValue(c Column) bool {
	return !slices.Contains(noValue, strings.ToLower(r.Text(c)))
}

func (r *Reader) digits(c Column) string {
	return strings.Replace(strings.TrimSpace(strings.TrimSuffix(r.Text(c), "%")), "\u2212", "-", 1)
}

// IsNumber reports whether a cell looks like one, with either decimal mark.
func (r *Reader) IsNumber(c Column) bool {
	return r.HasValue(c) && (spelledNumber["dot"].MatchString(r.digits(c)) || spelledNumber["comma"].MatchString(r.digits(c)))
}

// Number returns a cell exactly. A percent sign is dropped.
func (r *Reader) Number(c Column) decimal.Decimal {
	text := r.digits(c)
	mark, err := r.markOf(text)
	if err != nil {
		r.refuse(c, err)
		return decimal.Zero
	}
	number, err := decimal.NewFromString(plainNumber[mark].Replace(text))
	if err != nil {
		r.refuse(c, errNotANumber)
	}
	return number
}

var errNotANumber = errors.New("is not a number")

// markOf finds the decimal mark. 1.234 is taken for a fraction, and so is 1,234 between semicolons.
// If another number of the file shows the opposite mark, the file is refused.
func (r *Reader) markOf(text string) (string, error) {
	const longest = 60
	if len(text) > longest {
		return "", errNotANumber
	}
	if r.DecimalMark != "" && !spelledNumber[r.DecimalMark].MatchString(text) {
		return "", fmt.Errorf("is not a number with a decimal %s", r.DecimalMark)
	} else if r.DecimalMark != "" {
		return r.DecimalMark, nil
	}

	mark := "dot"
	switch withDot, withComma := spelledNumber["dot"].MatchString(text), spelledNumber["comma"].MatchString(text); {
	case !withDot && !withComma:
		return "", errNotANumber
	case !strings.ContainsAny(text, ".,"):
		return mark, nil
	case !withDot, withComma && strings.Contains(text, ",") && r.csv.Comma == ';':
		mark = "comma"
	case withComma && strings.Contains(text, ","):
		return "", errors.New("could have a decimal comma or a thousands separator; give --decimal-mark")
	}
	if r.first.mark == "" {
		r.first.mark, r.first.number = mark, strings.Clone(text)
	} else if mark != r.first.mark {
		return "", fmt.Errorf("seems to have another decimal mark than %q above; give --decimal-mark", r.first.number)
	}
	return mark, nil
}
