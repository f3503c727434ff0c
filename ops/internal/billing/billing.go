// Package billing pulls what clouds have charged into FOCUS CSV files, one for each source and month.
package billing

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/natefinch/atomic"
	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// A Source is one account's bill.
type Source interface {
	// Name is the start of its files' names. No other source has it.
	Name() string
	// read emits the charges of the billing period that begins at month.
	read(ctx context.Context, month time.Time, emit func(charge) error) error
}

// Endpoints replace the clouds' public ones. AWS has AWS_ENDPOINT_URL.
type Endpoints struct{ Azure, GCP string }

// Forms lists what Parse takes.
const Forms = "aws, aws:PROFILE, azure:SCOPE or gcp:PROJECT.DATASET.TABLE"

// Parse does no I/O.
func Parse(source string, endpoints Endpoints) (Source, error) {
	switch cloud, rest, _ := strings.Cut(source, ":"); strings.ToLower(cloud) {
	case "aws":
		return costExplorer{profile: rest}, nil
	case "azure":
		return parseAzure(rest, endpoints.Azure)
	case "gcp":
		return parseExport(rest, endpoints.GCP)
	}
	return nil, errors.New("--from wants " + Forms)
}

var unsafeInNames = regexp.MustCompile(`[^\w.()-]+`)

func fileName(parts ...string) string {
	return strings.Trim(unsafeInNames.ReplaceAllString(strings.Join(parts, "-"), "-"), "-")
}

// A charge is a day's sum. Amounts are as the cloud spelled them.
type charge struct {
	day                                   time.Time
	billed, effective, currency           string
	provider, account, subAccount         string
	service, category, description        string
	region, resource, sku, quantity, unit string
	tags                                  string // a JSON object
}

var columns = []string{
	"BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd", "BilledCost", "EffectiveCost", "PricingQuantity",
	"BillingCurrency", "ProviderName", "BillingAccountId", "SubAccountId", "ServiceName", "ChargeCategory", "ChargeDescription",
	"RegionId", "ResourceId", "SkuId", "PricingUnit", "Tags",
}

func (c charge) row(month time.Time) (row []string, _ error) {
	for _, moment := range []time.Time{month, month.AddDate(0, 1, 0), c.day, c.day.AddDate(0, 0, 1)} {
		row = append(row, moment.Format(time.RFC3339))
	}
	if c.billed == "" || c.currency == "" {
		return nil, fmt.Errorf("a charge for %q came with no amount or no currency", c.service)
	}
	for _, number := range []string{c.billed, c.effective, c.quantity} {
		if exact, err := decimal.NewFromString(number); err == nil {
			number = exact.String()
		} else if number != "" {
			return nil, fmt.Errorf("a charge for %q came with %q for a number", c.service, number)
		}
		row = append(row, number)
	}
	for _, text := range []string{c.currency, c.provider, c.account, c.subAccount, c.service, c.category, c.description, c.region, c.resource, c.sku, c.unit, c.tags} {
		row = append(row, sheet.Inert(text))
	}
	return row, nil
}

// patience bounds one month of one source, with all its throttling.
const patience = 30 * time.Minute

// Pull replaces the month's file in dir, whole or not at all.
func Pull(ctx context.Context, source Source, month time.Time, dir string) (file string, rows int, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	file = filepath.Join(dir, source.Name()+month.Format("-2006-01.csv"))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return file, 0, err
	}
	draft, err := os.CreateTemp(dir, ".pulling-") // which no *.csv matches
	if err != nil {
		return file, 0, err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // unless it has become the file

	rows, err = write(ctx, source, month, draft)
	err = errors.Join(err, draft.Chmod(0o640), draft.Sync(), draft.Close())
	if err != nil {
		return file, 0, err
	}
	if _, err := os.Stat(file); rows == 0 && err == nil {
		return file, 0, errors.New("the cloud now reports no charges for the month, which is likelier a fault than a fact")
	}
	if ctx.Err() != nil { // another copy may have the lock, and a newer file
		return file, 0, context.Cause(ctx)
	} else if rows == 0 {
		return file, 0, nil
	}
	return file, rows, atomic.ReplaceFile(draft.Name(), file)
}

func write(ctx context.Context, source Source, month time.Time, to io.Writer) (rows int, _ error) {
	out := csv.NewWriter(to)
	_ = out.Write(columns) // Error has it
	err := source.read(ctx, month, func(c charge) error {
		row, err := c.row(month)
		if err != nil {
			return err
		}
		rows++
		return out.Write(row)
	})
	out.Flush()
	return rows, errors.Join(err, out.Error())
}
