// Reads `go test -json` and prints what plain `go test` would. It also fails on
// a skipped test, since CI installs all that tests need. The exceptions are a test
// of a cartridge that has to be fetched, and one that runs only on request. It fails too
// if no test ran, as when a -run pattern matches none.
import { createInterface } from "node:readline";

const excused = /^\s*\S+\.go:\d+: (fetched cartridge|on request):/;
const progress = /^(=== (RUN|PAUSE|CONT|NAME)|PASS\n)/;

/** @type {Map<string, Map<string, string[]>>} The output of unfinished tests, by package and test. */
const packages = new Map();
let ran = false;

for await (const line of createInterface({ input: process.stdin })) {
  const { Action, Package, Test, Output } = JSON.parse(line);
  const tests = packages.get(Package) ?? new Map();
  packages.set(Package, tests);
  const output = tests.get(Test) ?? [];

  if (Action === "build-output") {
    process.stdout.write(Output);
  } else if (Action === "output" && !progress.test(Output)) {
    output.push(Output);
    tests.set(Test, output);
  } else if (["pass", "fail", "skip"].includes(Action)) {
    tests.delete(Test);
    if (Test && Action !== "skip") ran = true;
    const unexcused = Action === "skip" && Test && !output.some((text) => excused.test(text));
    if (unexcused) output.push(`FAIL\t${Package}: CI does not allow ${Test} to be skipped\n`);
    if (unexcused || Action === "fail") process.exitCode = 1;
    // A timeout or a crash leaves tests unfinished, and their output says why.
    if (!Test && Action === "fail") process.stdout.write([...tests.values()].flat().join(""));
    if (!Test || unexcused || Action === "fail") process.stdout.write(output.join(""));
  }
}

if (!ran) {
  process.stdout.write("FAIL: no test ran\n");
  process.exitCode = 1;
}
