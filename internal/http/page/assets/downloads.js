// The download buttons. A link could not carry the token.
import { explain, request } from "./api.js";
import { onPress, setText } from "./dom.js";

for (const button of document.querySelectorAll("[data-path]")) {
  const failure = button.closest(".card").querySelector(".failure");
  onPress(button, async () => {
    const { path } = button.dataset;
    button.ariaDisabled = "true";
    setText(failure, "");
    try {
      const href = URL.createObjectURL(await (await request(path)).blob());
      Object.assign(document.createElement("a"), { href, download: path.split("/").pop() }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (error) {
      setText(failure, `The download failed: ${explain(error)}.`);
    }
    button.ariaDisabled = "false";
  });
}
