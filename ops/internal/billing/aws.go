package billing

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/costexplorer"
	"github.com/aws/aws-sdk-go-v2/service/costexplorer/types"
)

// costExplorer has no resources: it groups by two dimensions at most, and keeps those for 14 days only.
type costExplorer struct{ profile string }

func (e costExplorer) Name() string { return fileName("aws", e.profile) }

// awsCategories maps record types to FOCUS. The others are kinds of usage.
var awsCategories = map[string]string{
	"Tax": "Tax", "Credit": "Credit", "Refund": "Credit",
	"Fee": "Purchase", "RIFee": "Purchase", "Support": "Purchase", "SavingsPlanUpfrontFee": "Purchase", "SavingsPlanRecurringFee": "Purchase",
}

func (e costExplorer) read(ctx context.Context, month time.Time, emit func(charge) error) error {
	// The SDK backs off on LimitExceededException, but by default gives up after three tries.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(e.profile), config.WithDefaultRegion("us-east-1"), config.WithRetryMaxAttempts(10))
	if err != nil {
		return err
	}
	const billed, effective = "UnblendedCost", "AmortizedCost"
	client, query := costexplorer.NewFromConfig(cfg), &costexplorer.GetCostAndUsageInput{
		TimePeriod:  &types.DateInterval{Start: aws.String(month.Format(time.DateOnly)), End: aws.String(month.AddDate(0, 1, 0).Format(time.DateOnly))},
		Granularity: types.GranularityDaily,
		Metrics:     []string{billed, effective},
		GroupBy: []types.GroupDefinition{
			{Type: types.GroupDefinitionTypeDimension, Key: aws.String("SERVICE")},
			{Type: types.GroupDefinitionTypeDimension, Key: aws.String("RECORD_TYPE")},
		},
	}
	for {
		page, err := client.GetCostAndUsage(ctx, query)
		if err != nil {
			return err
		}
		for _, result := range page.ResultsByTime {
			day, err := time.Parse(time.DateOnly, aws.ToString(cmp.Or(result.TimePeriod, query.TimePeriod).Start))
			if err != nil {
				return err
			}
			for _, group := range result.Groups {
				keys, cost := append(group.Keys, "", ""), group.Metrics[billed] //nolint:gocritic // padded, in case one is missing
				if err := emit(charge{
					day: day, billed: aws.ToString(cost.Amount), effective: aws.ToString(group.Metrics[effective].Amount), currency: aws.ToString(cost.Unit),
					provider: "AWS", service: keys[0], category: cmp.Or(awsCategories[keys[1]], "Usage"), description: keys[1],
				}); err != nil {
					return err
				}
			}
		}
		query.NextPageToken = page.NextPageToken
		if aws.ToString(page.NextPageToken) == "" {
			return nil
		}
	}
}
