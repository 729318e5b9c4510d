// Sentences that show for a while, over whichever screen is open.

import { dismiss, page } from "../store.js";
import { h } from "../view.js";
import { iconButton } from "./widgets.js";

export function notices() {
  const items = page.notices.map((notice) =>
    h(
      "div.notice",
      { key: notice.id, class: notice.bad && "bad" },
      h("span", {}, notice.text),
      iconButton("close", "Dismiss", { onclick: () => dismiss(notice) }),
    ),
  );
  return h("div.notices", { role: "status" }, items);
}
