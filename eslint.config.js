import js from "@eslint/js";
import globals from "globals";

const rules = { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" };

// Names in a profile are untrusted, so the page never turns a string into markup or code.
const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc", "write"];

export default [
  js.configs.recommended,
  { rules },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  {
    files: ["web/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property }))],
    },
  },
];
