import { signIn } from "../api.js";
import { fill, h, prose } from "../dom.js";
import { failure, showAgain } from "../widgets.js";

const HELP =
  "The link that `make run` prints signs you in. Your token is in the file that it names, or comes from your admin.";

export function signInPage(reason) {
  const input = h("input", { type: "password", id: "token", required: true, autofocus: true, autocomplete: "off" });
  const message = h("div", { hidden: !reason }, reason && h("p.notice", reason));
  async function onsubmit(event) {
    event.preventDefault();
    try {
      // A character that no header can hold makes a token that is unknown, rather than a failed request.
      await signIn(input.value.trim().replace(/[^ -~]/g, "?"));
      showAgain();
    } catch (error) {
      message.hidden = false;
      fill(message, failure(error.status === 401 ? "That token is unknown, or has been revoked." : error.message));
    }
  }
  return h(
    "form.card.narrow",
    { onsubmit },
    h("h1", "Sign in"),
    message,
    h(".field", h("label", { for: input.id }, "Token"), input, h("p.note", prose(HELP))),
    h(".actions", h("button.primary", "Sign in")),
  );
}
