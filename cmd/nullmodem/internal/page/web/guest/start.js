// Checks the browser before the page is loaded, since an old one would fail at that and show nothing.

import { patch } from "../view.js";
import { absence } from "./entrance.js";

if ("DecompressionStream" in window && "OffscreenCanvas" in window && CSS.supports("height", "1dvh")) import("./main.js");
else patch(/** @type {Element} */ (document.getElementById("app")), [absence("old")]);
