package api

import (
	"regexp"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
)

func provokeMending(t *testing.T, connect func(string) client) {
	server := binaries.NewShell(t).Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--partitions", "1")
	c := connect(printed(t, server, `Page: (\S+)\n`))
	const file, flags = "id,Wert,city\n1,5,a\n2,AA,a\n3,BB,a\n", "?name=a.csv&column=total%3DWert"
	c.expect(200, "POST", "/v1/files/review", file).has(`"title":"Which column holds the money?"`)
	c.expect(200, "POST", "/v1/files/review"+flags, file).has(`"accepted":1,"rejected":2`)
	c.expect(400, "POST", "/v1/files/review?decimal=x", file)
	c.expect(400, "POST", "/v1/files", file).has("no column is known")
	c.expect(200, "POST", "/v1/files"+flags, file).has(`"accepted":1,"rejected":2`)

	c.awaitText("/v1/dead-letters", `"total":2`)
	id := regexp.MustCompile(`dl-\w+`).FindString(c.expect(200, "GET", "/v1/dead-letters", "").body)
	path, correction := "/v1/dead-letters/"+id, func(total string) string { return `{"rows":[{"id":"` + id + `","value":"3,` + total + `,a"}]}` }
	c.expect(200, "GET", path, "").has(`"value":"3,BB,a"`)
	c.expect(400, "POST", path, correction("CC")).has("not an amount")
	c.expect(200, "POST", path, correction("7")).is("{}")
	c.expect(404, "POST", path, correction("8"))
	c.expect(404, "GET", path, "")
	c.awaitText("/v1/addresses/a", `"total":"12"`)

	c.expect(400, "POST", "/v1/dead-letters/dismiss", "{}")
	c.expect(404, "POST", "/v1/dead-letters/dismiss", `{"ids":["dl-0"]}`)
	c.awaitText("/metrics", "ordertally_open_dead_letters 1")
	c.expect(200, "POST", "/v1/dead-letters/dismiss", `{"all":true}`).is(`{"dismissed":1}`)
	c.awaitText("/metrics", "ordertally_open_dead_letters 0")
}
