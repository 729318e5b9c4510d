import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names and chat come from other people: use textContent.",
        })),
      ],
    },
  },
  {
    files: ["cmd/nullmodem/internal/page/web/**"],
    languageOptions: { globals: { ...globals.browser, ...globals.audioWorklet } },
  },
  {
    ignores: ["cmd/nullmodem/internal/page/web/**"],
    languageOptions: { globals: globals.node },
  },
];
