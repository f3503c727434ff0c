import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const command = fileURLToPath(new URL("../node_modules/.cache/dlock", import.meta.url));

/** The tests use the console as it is embedded, so run "npm run build" first. */
export default function buildCommand() {
  execFileSync("go", ["build", "-C", "../cmd/dlock", "-o", command], { stdio: "inherit" });
}
