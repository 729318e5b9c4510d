import js from "@eslint/js";
import importX from "eslint-plugin-import-x";
import globals from "globals";

const web = "cmd/nullmodem/internal/page/web";

function refuseImports(files, regex) {
  const message = "Move what both need further down: see docs/contributing/page.md.";
  return { files: [`${web}/${files}`], rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] } };
}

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
    files: [`${web}/**`],
    languageOptions: { globals: { ...globals.browser, ...globals.audioWorklet } },
    plugins: { "import-x": importX },
    rules: { "import-x/no-cycle": "error" },
  },
  // Imports point one way: main.js, screens, parts, and last the modules beside main.js.
  refuseImports("!(main).js", "/main\\.js$|/screens/|/parts/"),
  refuseImports("parts/*.js", "/main\\.js$|/screens/"),
  refuseImports("screens/*.js", "/main\\.js$|/screens/|^\\./"),
  {
    ignores: [`${web}/**`],
    languageOptions: { globals: globals.node },
  },
];
