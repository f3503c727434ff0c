// Builds the console and the client. The results are committed, so that Go alone can build dlock and its examples.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const dist = "../internal/lockconsole/dist";

rmSync(dist, { recursive: true, force: true });
cpSync("src/public", dist, { recursive: true });
const { metafile } = await build({
  entryPoints: { console: "src/main.tsx" },
  outdir: `${dist}/assets`,
  bundle: true,
  minify: true,
  charset: "utf8",
  target: ["chrome123", "firefox125", "safari17.5"],
  legalComments: "none",
  define: { "process.env.NODE_ENV": '"production"' },
  metafile: true,
});

const packages = new Set(Object.keys(metafile.inputs).flatMap((file) => file.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...packages].sort().map((home) => {
  const file = readdirSync(home).find((name) => /^licen[cs]e/i.test(name));
  return `${home.replace("node_modules/", "")}\n\n${readFileSync(`${home}/${file}`, "utf8").trim()}\n`;
});
writeFileSync(`${dist}/assets/licences.txt`, licences.join("\n\n"));

execFileSync("tsc", ["-p", "../clients/js"], { stdio: "inherit" });
cpSync("../clients/js/dist/dlock.js", "../examples/editor/static/dlock.js");
