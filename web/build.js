// Usage: node build.js [--check]
// Writes dist/page.html, or fails if it is out of date. The C program appends the data and the closing tags.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const read = (path) => readFileSync(path, "utf8");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const bundle = (entry) =>
	buildSync({ entryPoints: [entry], bundle: true, minify: true, write: false, metafile: true, target: "es2022" });

function licences(inputs) {
	const names = new Set(inputs.flatMap((path) => path.match(/node_modules\/([^/]+)\//)?.[1] ?? []));
	const texts = [...names].sort().map((name) => {
		const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
		return `${name} ${version}\n\n${read(`node_modules/${name}/LICENSE`).trim()}\n`;
	});
	return `fabscope's web page contains these libraries.\n\n${texts.join("\n\n")}`;
}

const program = bundle("src/main.ts");
const script = program.outputFiles[0].text;
const style = bundle("src/style.css").outputFiles[0].text;
const notices = licences(Object.keys(program.metafile.inputs));
const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
const parts = { script, style, notices, policy };
const outputs = {
	"dist/page.html": read("src/page.html").replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]),
	"dist/LICENSES.txt": notices,
};

for (const [path, text] of Object.entries(outputs)) {
	if (!process.argv.includes("--check")) {
		writeFileSync(path, text);
	} else if (read(path) !== text) {
		console.error(`web/${path} is out of date: run scripts/build-web and commit the result`);
		process.exitCode = 1;
	}
}
