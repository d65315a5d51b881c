package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// drop lets a file fall on the page.
func (b tab) drop(name, content string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`{ const dataTransfer = new DataTransfer(); dataTransfer.items.add(new File([%q], %q));
		document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true})) }`, content, name))
}

func (s server) loadAndMend(t *testing.T) {
	page := s.open(t, "/")
	page.see("#drop", "Drop an export here")
	page.drop("mai.csv", "Nr;Ort;<b>Wert</b>;Wert\n1;Ulm;99;10,50\n2;Bonn;99;1.2OO\n3;Ulm;99;4\n4;Ulm;99;x\n5;Ulm;99;y\n6;Kiel;99;1\n")
	page.see("#question-title", "the order's id")
	page.see("#columns", "3. <b>Wert</b>\t99\t1\t594")
	page.review("question")
	page.press("#columns tbody button")
	page.see("#question-title", "address")
	page.do(chromedp.SendKeys(chromedp.CSS("#column-search"), "bonn"))
	page.await(`document.querySelectorAll("#columns tbody tr").length`, "1")
	page.press("#columns tbody button")
	page.see("#question-title", "the money")
	page.press("#columns tbody tr:nth-child(3) button")
	page.see("#question-title", "What is that amount?")
	page.press("#answers button")
	page.see("#preview-totals tfoot", "594.00\t6")

	page.eval(`{ const total = [...fields.children].find((label) => label.textContent.startsWith("The whole order")).lastChild;
		total.selectedIndex = 4; total.onchange(); fields.parentElement.open = true }`)
	page.see("#preview-totals tfoot", "15.50\t3")
	page.see("#preview-rows", "3 good, 3 bad")
	page.review("preview")
	page.see("#dead", "None is open")
	page.press("#send")
	page.see("#loaded-rows", "3 loaded, 3 bad")
	page.review("loaded")

	page.press("#to-bad-rows a")
	page.see("#letters .range", "1–3 of 3")
	page.press("#letter-list li:last-child a")
	page.see("#mend", "Nr;Ort")
	page.press("#mend-send")
	page.see("#mend-outcome", `Nothing has changed: total "1.2OO"`)
	page.review("mend")
	page.eval(`document.querySelector("#mend textarea").value = "2;Bonn;99;1.200"`)
	page.press("#mend-send")
	page.see("#mend-outcome", "Sent")
	page.press("#back")
	page.see("#letters .range", "1–2 of 2")

	page.drop("repair.csv", strings.Replace(unzip(t, page.download("#repair", "dead-letters.zip")), ";x", ";0,5", 1))
	page.see("#preview-rows", "1 good, 1 bad")
	page.press("#send")
	page.see("#loaded-rows", "1 loaded, 1 bad")
	page.press("#to-bad-rows a")
	page.see("#letters .range", "1–1 of 1")
	page.eval(`confirm = () => true`)
	page.press("#dismiss-all")
	page.see("#dead", "None is open")
	page.press("#back")
	page.see("#money", "1,216.00")
}

// mendByCommand follows the page of a server that takes no input.
func (s server) mendByCommand(page tab) {
	s.producer.Send("shop.orders", messages(`{"orderId":"9","total":"OO","address":"上海"}`, "{"))
	page.see("#all-letters", "all 2 ")
	page.press("#all-letters")
	page.see("#repair-commands", "--prefix shop --out repairs")
	page.review("letters-by-command")
	page.eval(`{ const shown = document.getElementById("repair-commands"), copy = document.body.appendChild(shown.cloneNode(true)); copy.id = "edited";
		copy.textContent = shown.textContent.replace(/#.*/, "for f in repairs/*; do sed s/OO/0/ $f >mended; mv mended $f; done") + " || test $? = 3" }`)
	s.paste(page, "#edited")
	page.see("#letters .range", "1–1 of 1")
	s.paste(page, "#dismiss-command")
	page.see("#dead", "None is open")
	page.press("#back")
	page.see("#orders", "3")
}

func (s server) underASource(t *testing.T) {
	page := s.open(t, "/")
	page.see("#empty", "Waiting for shop")
	for _, selector := range []string{"#drop", "#send-order", "#send-file"} {
		page.expect(text(selector), notShown)
	}
	page.review("empty-source")
	page.see("#inspect", "aggregator inspect --brokers "+s.broker+" shop")
	s.producer.Send("shop", messages(`{"id":1,"sum":"five","town":"Ulm"}`, `{"id":2,"sum":5,"town":"Ulm"}`))
	page.see("#all-letters", "the 1 ")
	page.press("#all-letters")
	page.see("#letter-list", "Mend it upstream, in the system that writes shop")
	page.press("#letter-list a")
	page.see("#mend-hint", "mended upstream")
	page.expect(text("#mend-send"), notShown)
	page.press("#mend-dismiss")
	page.see("#dead", "None is open")
}
