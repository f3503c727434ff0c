package model

// A Stripe is one of the rows that a product's stock is kept in. Every product
// has stripe 0, and only the striped strategy makes more.
type Stripe struct {
	Units   int64
	Version int64 // it rises with each change
}

// Stock is a product's stripes, in order. It is empty if there is no such product.
type Stock []Stripe

// Total returns the units in all the stripes.
func (s Stock) Total() (units int64) {
	for _, stripe := range s {
		units += stripe.Units
	}
	return units
}

// Check returns the reason, if s cannot supply item.
func (s Stock) Check(item Item) error {
	switch {
	case len(s) == 0:
		return &UnknownProductError{item.SKU}
	case s.Total() < item.Quantity:
		return &OutOfStockError{Item: item, Stock: s.Total()}
	}
	return nil
}
