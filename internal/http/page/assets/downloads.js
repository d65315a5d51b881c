// The download buttons. A link could not carry the token.
import { explain, request } from "./api.js";
import { onPress, setText } from "./dom.js";

const buttons = document.querySelectorAll("[data-path]");
const failureOf = (button) => button.closest(".card").querySelector(".failure");

for (const button of buttons) {
  onPress(button, async () => {
    const { path } = button.dataset;
    button.ariaDisabled = "true";
    for (const other of buttons) setText(failureOf(other), "");
    try {
      const href = URL.createObjectURL(await (await request(path)).blob());
      Object.assign(document.createElement("a"), { href, download: path.split("/").pop() }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (error) {
      setText(failureOf(button), `The download failed: ${explain(error)}.`);
    }
    button.ariaDisabled = "false";
  });
}
