package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"
)

// A parquetText streams a Parquet file as CSV. A struct's fields are columns such as
// "service.description", and a list or a map is one cell with a JSON array of objects.
type parquetText struct {
	rows    parquet.RowReader
	columns []parquetColumn
	leaves  []func(parquet.Value) string // by their index in the file

	batch  []parquet.Row
	values [][]string // of the row, for each leaf
	text   bytes.Buffer
	csv    *csv.Writer
	err    error
}

type parquetColumn struct {
	name   string
	first  int      // leaf
	fields []string // the names of its leaves, if it is repeated
}

func parquetAsCSV(file *os.File) (*parquetText, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("it is not a whole Parquet file: %w", err)
	}
	p := &parquetText{rows: parquet.NewReader(opened), batch: make([]parquet.Row, 64)}
	p.addColumns(opened.Schema(), "", false)
	var header []string
	for _, c := range p.columns {
		header = append(header, c.name)
	}
	p.values, p.csv = make([][]string, len(p.leaves)), csv.NewWriter(&p.text)
	return p, p.csv.WriteAll([][]string{header})
}

func (p *parquetText) addColumns(group parquet.Node, prefix string, inList bool) {
	for _, field := range group.Fields() {
		isList := field.Repeated() || (!field.Leaf() && len(field.Fields()) == 1 && field.Fields()[0].Repeated())
		if !inList && (isList || field.Leaf()) {
			p.columns = append(p.columns, parquetColumn{name: prefix + field.Name(), first: len(p.leaves)})
		}
		if !field.Leaf() {
			p.addColumns(field, prefix+field.Name()+".", inList || isList)
			continue
		}
		p.leaves = append(p.leaves, speller(field.Type()))
		if last := &p.columns[len(p.columns)-1]; inList || isList {
			last.fields = append(last.fields, field.Name())
		}
	}
}

func (p *parquetText) Read(to []byte) (int, error) {
	for p.text.Len() == 0 && p.err == nil {
		var n int
		n, p.err = p.rows.ReadRows(p.batch)
		for _, row := range p.batch[:n] {
			_ = p.csv.Write(p.cells(row)) // to memory
		}
		p.csv.Flush()
	}
	if p.text.Len() == 0 {
		return 0, p.err
	}
	return p.text.Read(to)
}

func (p *parquetText) cells(row parquet.Row) []string {
	for leaf := range p.values {
		p.values[leaf] = p.values[leaf][:0]
	}
	for _, value := range row {
		text := ""
		if !value.IsNull() {
			text = p.leaves[value.Column()](value)
		}
		p.values[value.Column()] = append(p.values[value.Column()], text)
	}
	cells := make([]string, len(p.columns))
	for i, c := range p.columns {
		if c.fields == nil {
			cells[i] = p.values[c.first][0]
		} else {
			cells[i] = listAsJSON(c.fields, p.values[c.first:])
		}
	}
	return cells
}

func listAsJSON(fields []string, values [][]string) string {
	var items []map[string]string
	for i := range values[0] {
		item := make(map[string]string)
		for field, name := range fields {
			if i < len(values[field]) && values[field][i] != "" {
				item[name] = values[field][i]
			}
		}
		if len(item) > 0 { // an empty list has one null
			items = append(items, item)
		}
	}
	if items == nil {
		return ""
	}
	text, _ := json.Marshal(items) // strings cannot fail
	return string(text)
}

// speller returns what writes the values of a type. A float gets the fewest digits that are exactly it.
func speller(kind parquet.Type) func(parquet.Value) string {
	var logical format.LogicalTypeValue
	if kind.LogicalType() != nil {
		logical = kind.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.DecimalType:
		return func(v parquet.Value) string { return decimal.NewFromBigInt(unscaled(v), -logical.Scale).String() }
	case *format.DateType:
		return func(v parquet.Value) string { return time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly) }
	case *format.TimestampType:
		perSecond := map[string]int64{"MILLIS": 1e3, "MICROS": 1e6, "NANOS": 1e9}[strings.ToUpper(logical.Unit.String())]
		layout := map[bool]string{true: time.RFC3339, false: time.DateTime}[logical.IsAdjustedToUTC]
		return func(v parquet.Value) string { return time.Unix(v.Int64()/max(perSecond, 1), 0).UTC().Format(layout) }
	}
	switch kind.Kind() {
	case parquet.Int96: // an older timestamp: nanoseconds of the day, and the Julian day
		return func(v parquet.Value) string {
			const julian1970 = 2440588
			parts := v.Int96()
			return time.Unix((int64(parts[2])-julian1970)*86400, int64(parts[1])<<32|int64(parts[0])).UTC().Format(time.RFC3339)
		}
	case parquet.Double:
		return func(v parquet.Value) string { return strconv.FormatFloat(v.Double(), 'g', -1, 64) }
	default:
		return parquet.Value.String
	}
}

func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	twosComplement := v.ByteArray()
	n := new(big.Int).SetBytes(twosComplement)
	if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return n
}
