package sheet

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/go-dlock/dlock/internal/testenv"
)

// read returns the rows of a file, or its error.
func read(t *testing.T, content string, conventions Conventions) (rows string) {
	file := filepath.Join(t.TempDir(), "f.csv")
	testenv.OK(t, os.WriteFile(file, []byte(content), 0o600))
	r, err := Open(file, conventions, []string{"StartTime"}, []string{"Cost"})
	if err != nil {
		return err.Error()
	}
	for r.Next() {
		rows += fmt.Sprintf("%s %s %s|", r.Time(r.Find("StartTime")).UTC().Format(time.DateTime), r.Number(r.Find("Cost")), r.Text(r.Find("Name")))
	}
	if err := r.Close(); err != nil {
		return err.Error()
	}
	return rows
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

const clean = "StartTime,Cost,Name\n2026-01-13 14:00:00,1234.5,茶\n2026-01-14 00:00:00,-0.125,\n"

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	testenv.OK(t, err)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dated := func(first, second string) string {
		return with("2026-01-13 14:00:00", first, "2026-01-14 00:00:00", second)
	}
	for name, content := range map[string]string{
		"clean":                 clean,
		"BOM":                   "\ufeff" + with("StartTime", `"StartTime"`),
		"CRLF":                  with("\n", "\r\n"),
		"no last newline":       strings.TrimSpace(clean),
		"UTF-16 and tabs":       utf16,
		"gzip":                  gzipped("\ufeff" + clean),
		"semicolons":            with(",", ";"),
		"decimal commas":        "sep=;\n" + with(",", ";", "1234.5", "1.234,5", ".", ","),
		"quoted decimal commas": with("1234.5", `"1234,5"`, "-0.125", `"-0,125"`),
		"thousands":             with("1234.5", `"1,234.50"`),
		"other numbers":         with("1234.5", "+1.2345E3", "-0.125", "−.125 %"),
		"other letter case":     with("StartTime", "start_time", "Cost", "COST"),
		"spaces":                with(",", " , "),
		"NULL":                  with(",\n", ",NULL\n"),
		"empty rows":            "\n,,\n" + with("\n", "\n\n,,\n \n"),
		"empty columns":         with("\n", ",,\n"),
		"a title":               "Cost, by \"day\",\nStartTime,2026-01-01\n\n" + clean,
		"joined files":          with("茶\n", "茶\n\ufeffStartTime,Cost,Name\n"),
		"RFC 3339":              dated("2026-01-13T22:00:00+08:00", "2026-01-14T00:00:00.000Z"),
		"month first":           dated("1/13/2026 2:00 PM", "1/14/26"),
		"twelve hours":          dated("2026-01-13 02:00:00 p.m.", "1/14/2026 12:00 AM"),
		"day first":             dated("13.01.2026 14:00", "14-01-2026"),
		"year first":            dated("2026/1/13 14:00", "2026年1月14日"),
		"words":                 dated(`"Jan 13, 2026 2:00 PM"`, "14-Jan-2026"),
		"Unix":                  dated("1768312800", "1768348800000"),
		"compact":               dated("2026-01-13 14:00:00 UTC", "20260114"),
	} {
		testenv.Equal(t, name, read(t, content, Conventions{}), "2026-01-13 14:00:00 1234.5 茶|2026-01-14 00:00:00 -0.125 |")
	}
	pasted := strings.ReplaceAll(with("1234.5", "1 234.5", "茶", "green tea"), " ", "\u00a0")
	testenv.Contains(t, read(t, pasted, Conventions{}), "2026-01-13 14:00:00 1234.5 green tea|")
}

func TestWhatIsAmbiguousOrBrokenIsNamed(t *testing.T) {
	const head = "Title\nStartTime,Cost\n"
	for content, cause := range map[string]string{
		"":                                    "it is empty",
		"StartTime,Price\n":                   "no header row with a column named Cost",
		"StartTime,Cost,cost\n":               "two columns named Cost",
		"PK\x03\x04":                          "save it as CSV",
		strings.ReplaceAll(clean, "\n", "\r"): "CR alone",
		gzipped(clean)[:40]:                   "unexpected EOF",
		head + "01/02/2026,1\n":               `f.csv:3: StartTime "01/02/2026" could have the day or the month first; give --date-order`,
		head + "2026-02-30,1\n":               "is not a date",
		head + "46035.5,1\n":                  "count of days",
		head + "2026-01-01 10:00:00 CST,1\n":  "several zones",
		head + "Total,1\n":                    `"Total" is not a date`,
		head + "2026-01-01,\"1,234\"\n":       "give --decimal-mark",
		head + "2026-01-01,1,234\n":           "the row has 3 cells, and the header 2",
		head + "2026-01-01\n":                 "the row has 1 cell,",
		head + "2026-01-01,\n":                `Cost "" is not a number`,
		head + "2026-01-01,$5\n":              "is not a number",
		head + "2026-01-01,1e999999999\n":     "is not a number",
		head + "2026-01-01,\"1\n":             "f.csv:3: extraneous or missing",
		head + "2026-01-01,\"" + strings.Repeat("x\n", 1<<20): "is a quote left open",
		"StartTime;Cost\n2026-01-01;1.234\n2026-01-02;1,5\n":  `another decimal mark than "1.234"`,
	} {
		testenv.Contains(t, read(t, content, Conventions{}), cause)
	}
	const ambiguous = head + "01/02/2026,\"1,234\"\n"
	testenv.Equal(t, "as in Europe", read(t, ambiguous, Conventions{DateOrder: "dmy", DecimalMark: "comma"}), "2026-02-01 00:00:00 1.234 |")
	testenv.Equal(t, "as in America", read(t, ambiguous, Conventions{DateOrder: "mdy", DecimalMark: "dot"}), "2026-01-02 00:00:00 1234 |")
}

func TestInertTextIsNoFormulaAndReadsBack(t *testing.T) {
	for _, text := range []string{"=1+1", "+x", "-x", "@x", "'=x", "'quoted", "plain"} {
		testenv.Equal(t, text+" starts a formula", strings.ContainsAny(Inert(text)[:1], "=+-@"), false)
		testenv.Equal(t, "read back", read(t, "StartTime,Cost,Name\n2026-01-01,1,"+Inert(text), Conventions{}), "2026-01-01 00:00:00 1 "+text+"|")
	}
}
