package model

// A Message is an order on its way through a queue.
type Message struct {
	ID      string `json:"id"` // the order's
	Payload string `json:"payload"`
	Failure string `json:"failure"` // why it is a dead letter, if it is one
	Receipt string `json:"-"`       // by which the queue that delivered it knows it
}

// QueueState is what operators see of the queue.
type QueueState struct {
	Waiting     int64     `json:"waiting"`
	Capacity    int       `json:"capacity"`
	DeadLetters []Message `json:"dead_letters"` // some, if there are many
	Orders      []Order   `json:"orders"`       // those, and some that wait
}
