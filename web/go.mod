// This file keeps the console and its node_modules out of the library.
module github.com/go-dlock/dlock/web
