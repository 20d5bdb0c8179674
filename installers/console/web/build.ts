// Builds src into ../dist. With --check it writes nothing, and fails if that would change anything.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/styles/index.css", out: "console" },
  ],
  outdir: "../dist",
  write: false,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox124", "safari17.5"],
  legalComments: "none",
  banner: { js: "// The licenses of the libraries in this file are in licenses.txt." },
});

const { dependencies }: { dependencies: Record<string, string> } = JSON.parse(readFileSync("package.json", "utf8"));
const licenses = Object.entries(dependencies).map(
  ([name, version]) => `${name} ${version}\n\n${readFileSync(`node_modules/${name}/LICENSE`)}`,
);

const files = new Map([
  ...outputFiles.map(({ path, text }) => [basename(path), text] as const),
  ["index.html", readFileSync("src/index.html", "utf8")],
  ["icon.svg", readFileSync("src/icon.svg", "utf8")],
  ["licenses.txt", licenses.join("\n\n")],
]);

for (const [name, text] of files) {
  const path = `../dist/${name}.gz`;
  // Compressors differ between machines, so it is the content that must match.
  if (existsSync(path) && gunzipSync(readFileSync(path)).toString() === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`installers/console/dist/${name}.gz does not match the source; run make console, and commit it`);
    process.exitCode = 1;
  } else {
    writeFileSync(path, gzipSync(text, { level: 9 }));
  }
}
