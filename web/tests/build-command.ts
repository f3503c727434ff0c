import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const command = fileURLToPath(new URL("../node_modules/.cache/dlock", import.meta.url));
export const editor = `${command}-editor`;

/** The tests use the console as it is embedded, so run "npm run build" first. */
export default function buildCommand() {
  execFileSync("go", ["build", "-C", "../cmd/dlock", "-o", command], { stdio: "inherit" });
  execFileSync("go", ["build", "-C", "../examples/editor", "-o", editor], { stdio: "inherit" });
}
