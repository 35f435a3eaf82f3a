#!/usr/bin/env bash
# Rewrites static/lib from npm. Run it after changing a version or the list of icons.
set -euo pipefail
lib=$(cd "$(dirname "$0")" && pwd)/static/lib
icons=(activity arrow-down arrow-up ban check chevron-down chevron-right circle-check circle-dashed
	circle-pause circle-x clock folder gauge git-branch git-merge hand info loader-circle log-out menu
	play plus square sun-moon triangle-exclamation-point unplug users x)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
rm -rf "$lib"
mkdir "$lib"

# take PACKAGE VERSION unpacks it as package/, and records its licence.
take() {
	rm -rf package
	tar xf "$(npm pack --silent "$1@$2")"
	printf '==== %s %s ====\n\n%s\n\n' "$1" "$2" "$(cat package/LICENSE*)" >>"$lib/LICENSES.txt"
}

# module FILE NAME copies a module, with its imports pointed at its neighbours.
module() {
	sed -E 's#from"(preact/|@preact/)?(preact|hooks|signals-core)"#from"./\2.js"#g; /^\/\/# sourceMappingURL/d' "package/$1" >"$lib/$2.js"
}

take preact 11.3.0
module dist/preact.mjs preact
module hooks/dist/hooks.mjs hooks
take @preact/signals-core 1.15.0
module dist/signals-core.mjs signals-core
take @preact/signals 2.12.0
module dist/signals.mjs signals
take htm 3.1.1
module dist/htm.mjs htm
take markdown-it 15.2.2
module dist/browser/markdown-it.esm.min.mjs markdown-it
# That bundle holds these.
take entities 8.1.0
take linkify-it 6.1.3
take mdurl 2.1.0
take punycode.js 2.3.1
take uc.micro 3.0.0
take dompurify 3.5.3
module dist/purify.es.mjs dompurify
take eventsource-parser 3.1.2
module dist/index.js eventsource-parser
take @fontsource-variable/inter 6.0.1
cp package/files/inter-latin-wght-normal.woff2 "$lib/inter.woff2"
take lucide-static 1.94.0
node -p 'const all = require("./package/icon-nodes.json");
	`export default ${JSON.stringify(Object.fromEntries(process.argv.slice(1).map((name) => [name, all[name] ?? require("assert").fail(name)])))};`' "${icons[@]}" >"$lib/icons.js"
