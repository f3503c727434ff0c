package admin_test

import (
	"flag"
	"maps"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
)

var apiTests = map[string]func(*deployment){
	"ProductKeepsItsText":                             productKeepsItsText,
	"BadInputNamesTheFieldAndChangesNothing":          badInputNamesTheFieldAndChangesNothing,
	"ProductInAnOpenOrderStays":                       productInAnOpenOrderStays,
	"ListsArePaged":                                   listsArePaged,
	"OrderFollowsTheStatusMachine":                    orderFollowsTheStatusMachine,
	"RacingChangesEndInOneLegalState":                 racingChangesEndInOneLegalState,
	"NothingIsWrittenWithoutTheLock":                  nothingIsWrittenWithoutTheLock,
	"HolderThatWasOvertakenWritesNothing":             holderThatWasOvertakenWritesNothing,
	"StripesSellSideBySide":                           stripesSellSideBySide,
	"StrategiesShareADatabaseAndLoseNothing":          strategiesShareADatabaseAndLoseNothing,
	"OptimisticOrderThatKeepsLosingGivesUp":           optimisticOrderThatKeepsLosingGivesUp,
	"ReadAfterAWriteIsNeverStale":                     readAfterAWriteIsNeverStale,
	"ColdEntryIsRebuiltOnce":                          coldEntryIsRebuiltOnce,
	"PausedRebuilderLeavesNothingStale":               pausedRebuilderLeavesNothingStale,
	"PausedWriterLeavesNothingStale":                  pausedWriterLeavesNothingStale,
	"ScheduledTimeRunsOnce":                           scheduledTimeRunsOnce,
	"JobsDoTheirWork":                                 jobsDoTheirWork,
	"PaymentAndTheJobNeverBothWin":                    paymentAndTheJobNeverBothWin,
	"RunsDoNotOverlapAndFailuresAreKept":              runsDoNotOverlapAndFailuresAreKept,
	"SettingsAreUnderTheReadWriteLock":                settingsAreUnderTheReadWriteLock,
	"NoRouteIsOpenAndAViewerChangesNothing":           noRouteIsOpenAndAViewerChangesNothing,
	"TokensAreNamedHashedAndEndAtOnce":                tokensAreNamedHashedAndEndAtOnce,
	"EveryChangeIsAudited":                            everyChangeIsAudited,
	"AnyLockIsListedInspectedAndRevoked":              anyLockIsListedInspectedAndRevoked,
	"RoutesAreThoseOfTheSpec":                         routesAreThoseOfTheSpec,
	"OutageIsA503AndPassesByItself":                   outageIsA503AndPassesByItself,
	"InstanceCutOffInATransactionBlocksNobodyForLong": instanceCutOffBlocksNobodyForLong,
	"RemovalThatRacesAResetEndsTheToken":              removalThatRacesAResetEndsTheToken,
	"RevokeWhoseOutcomeIsUnknownSaysSo":               revokeWhoseOutcomeIsUnknownSaysSo,
	"InstanceThatLacksTheShopsRedisWarns":             instanceThatLacksTheShopsRedisWarns,
	"MessageThatComesAgainIsSettledOnce":              messageThatComesAgainIsSettledOnce,
	"ReadinessIsNotProbedTooOften":                    readinessIsNotProbedTooOften,
	"SessionWorksOnEveryInstanceAndEndsWithItsToken":  sessionWorksOnEveryInstanceAndEndsWithItsToken,
	"LinkSignsInOnce":                                 linkSignsInOnce,
	"OtherSitesChangeNothing":                         otherSitesChangeNothing,
	"ConsoleIsServedUnderItsPolicy":                   consoleIsServedUnderItsPolicy,
	"SnapshotShowsTheStoreAndItsOutage":               snapshotShowsTheStoreAndItsOutage,
	"AdjustmentUndoesNoSale":                          adjustmentUndoesNoSale,
	"DemoAddsSamplesAndOverwritesNothing":             demoAddsSamplesAndOverwritesNothing,
	"LeaseWorksOnAnyInstance":                         leaseWorksOnAnyInstance,
	"LockerOnlyLocksItsOwnKeys":                       lockerOnlyLocksItsOwnKeys,
	"FlashSaleCountsWhatTheDatabaseHas":               flashSaleCountsWhatTheDatabaseHas,
	"ChangeAppliesOnlyToWhatItsCallerSaw":             changeAppliesOnlyToWhatItsCallerSaw,
	"LastOperatorStays":                               lastOperatorStays,
	"RefusalsAndRecordsHaveCodes":                     refusalsAndRecordsHaveCodes,
	"ProductsAreFoundByAnyPartInAnyCase":              productsAreFoundByAnyPartInAnyCase,
	"OnlyASaleChangesItsProductAndOrders":             onlyASaleChangesItsProductAndOrders,
}

var strategyTests = map[string]func(*deployment){
	"OrderTakesAllItsLinesOrNone": orderTakesAllItsLinesOrNone,
	"RushSellsExactlyTheStock":    rushSellsExactlyTheStock,
	"KeyPlacesOneOrder":           keyPlacesOneOrder,
}

var queueTests = map[string]func(*deployment){
	"ExcessIsRefusedAndTheRestSettledOnce": excessIsRefusedAndTheRestSettledOnce,
	"QueueAdmitsAtItsRate":                 queueAdmitsAtItsRate,
	"OrderThatKeepsFailingIsADeadLetter":   orderThatKeepsFailingIsADeadLetter,
	"QueueIsDrainedUnderAnotherStrategy":   queueIsDrainedUnderAnotherStrategy,
}

func TestAPI(t *testing.T) {
	tests := maps.Clone(apiTests)
	under := func(name string, some map[string]func(*deployment), prepare func(*deployment)) {
		for title, test := range some {
			tests[name+":"+title] = func(d *deployment) {
				d.cfg.Shop.Strategy, _, _ = strings.Cut(name, "-")
				prepare(d)
				test(d)
			}
		}
	}
	for _, name := range strategy.Names {
		under(name, strategyTests, func(*deployment) {})
	}
	under("queue", queueTests, func(*deployment) {})
	under("queue-on-Redis", queueTests, func(d *deployment) { d.withRedis() })
	under("queue-on-Redis", strategyTests, func(d *deployment) { d.withRedis() })

	t.Cleanup(func() {
		if !t.Failed() && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
			wantEverySuccessSeen(t)
		}
	})
	onEveryDatabase(t, tests)
}
