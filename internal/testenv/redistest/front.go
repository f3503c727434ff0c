package redistest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A Front is a proxy that reads commands, to imitate what hosted services put
// before their servers. It speaks RESP2. A subscription hears every server.
type Front struct {
	Addr string

	servers []*Server

	mu     sync.Mutex
	quirks []Quirk
	life   context.Context // of the present connections
	hangUp func()
}

// A Command is on its way through a [Front].
type Command struct {
	Words  []string // the first in capitals
	Server int      // that it will go to
}

// A Quirk may change a command. Its error is the reply, unless it is ErrHangUp.
type Quirk func(*Command) error

// ErrHangUp has a [Front] close the connection.
var ErrHangUp = errors.New("hang up")

// StartFront puts a proxy before servers, for the length of the test. Without a
// quirk, everything goes to the first.
func StartFront(t testing.TB, servers []*Server, quirks ...Quirk) *Front {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.OK(t, err)
	f := &Front{Addr: listener.Addr().String(), servers: servers, hangUp: func() {}}
	f.Become(quirks...)
	var serving parallel.Group
	serving.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			f.mu.Lock()
			life, quirks := f.life, f.quirks
			f.mu.Unlock()
			serving.Go(func() { f.serve(life, client, quirks) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		f.Become()
		f.hangUp()
		serving.Wait()
	})
	return f
}

// Become closes every connection, and gives new ones other quirks.
func (f *Front) Become(quirks ...Quirk) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hangUp()
	f.quirks = quirks
	f.life, f.hangUp = context.WithCancel(context.Background())
}

func (f *Front) serve(life context.Context, client net.Conn, quirks []Quirk) {
	life, end := context.WithCancel(life)
	defer end()
	context.AfterFunc(life, func() { _ = client.Close() })
	var servers []*bufio.ReadWriter
	for _, s := range f.servers {
		conn, err := net.Dial("tcp", s.Addr)
		if err != nil {
			return
		}
		context.AfterFunc(life, func() { _ = conn.Close() })
		servers = append(servers, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)))
	}

	for requests, subscribed := bufio.NewReader(client), false; ; {
		_, words, err := readValue(requests)
		if err != nil || len(words) == 0 { // another test's server may be calling a port that used to be its peer's
			return
		}
		c := &Command{Words: append([]string{strings.ToUpper(words[0])}, words[1:]...)}
		switch err := c.undergo(quirks); {
		case errors.Is(err, ErrHangUp):
			return
		case err != nil:
			_, _ = fmt.Fprintf(client, "-%v\r\n", err)
		case c.Words[0] == "SUBSCRIBE":
			subscribed = true
			for _, server := range servers {
				c.send(server)
				go func() {
					for relay(server, client) {
					}
				}()
			}
		default:
			c.send(servers[c.Server])
			if !subscribed && !relay(servers[c.Server], client) {
				return
			}
		}
	}
}

func (c *Command) undergo(quirks []Quirk) error {
	for _, quirk := range quirks {
		if err := quirk(c); err != nil {
			return err
		}
	}
	if c.Words[0] == "HELLO" {
		return errors.New("ERR unknown command 'HELLO'")
	}
	return nil
}

func (c *Command) send(server *bufio.ReadWriter) {
	_, _ = fmt.Fprintf(server, "*%d\r\n", len(c.Words))
	for _, word := range c.Words {
		_, _ = fmt.Fprintf(server, "$%d\r\n%s\r\n", len(word), word)
	}
	_ = server.Flush() // the next read fails too
}

func relay(server *bufio.ReadWriter, client net.Conn) (ok bool) {
	reply, _, err := readValue(server.Reader)
	if err == nil {
		_, err = client.Write(reply)
	}
	return err == nil
}

// readValue returns one value as it was sent, and the bulk strings in it.
func readValue(from *bufio.Reader) (raw []byte, words []string, _ error) {
	raw, err := from.ReadBytes('\n')
	if err != nil {
		return nil, nil, err
	}
	switch n, _ := strconv.Atoi(string(bytes.TrimSpace(raw[1:]))); {
	case raw[0] == '$' && n >= 0:
		data := make([]byte, n+2)
		_, err := io.ReadFull(from, data)
		return append(raw, data...), []string{string(data[:n])}, err
	case raw[0] == '*':
		for range n {
			element, inner, err := readValue(from)
			if err != nil {
				return nil, nil, err
			}
			raw, words = append(raw, element...), append(words, inner...)
		}
	}
	return raw, words, nil
}
