package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook bounds what a workbook unpacks to, since it is read whole.
const maxWorkbook = 128 << 20

// workbookAsCSV gives cells as they are stored and not as they are shown, which would round numbers.
func workbookAsCSV(file io.Reader) (io.Reader, error) {
	book, err := excelize.OpenReader(io.LimitReader(file, maxWorkbook), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbook})
	if err != nil {
		return nil, fmt.Errorf("it is a zip file, but no .xlsx workbook of up to %d MiB (%w); save it as CSV", maxWorkbook>>20, err)
	}
	defer book.Close()
	var rows [][]string
	for _, name := range book.GetSheetList() {
		own, err := book.GetRows(name)
		if err != nil {
			return nil, err
		} else if len(own) > 0 && len(rows) > 0 {
			return nil, errors.New("the workbook has several sheets; save the one that you mean as CSV")
		}
		rows = append(rows, own...)
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if width*len(rows) > maxWorkbook/8 {
		return nil, fmt.Errorf("the workbook has over %d cells, which is the limit; save it as CSV", maxWorkbook/8)
	}
	for i, row := range rows {
		rows[i] = append(row, make([]string, width-len(row))...)
	}
	var text bytes.Buffer
	return &text, csv.NewWriter(&text).WriteAll(rows)
}

// fromDays spells out a workbook's count of days in layout. It leaves any other text, and a Unix time, as it is.
func (r *Reader) fromDays(text, layout string) string {
	days, err := strconv.ParseFloat(text, 64)
	if !r.isWorkbook || err != nil || !(days >= 0 && days < 100_000) {
		return text
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(days * float64(24*time.Hour))).Round(time.Second).Format(layout)
}
