// What every component is written with.
import htm from "../lib/htm.js";
import { h } from "../lib/preact.js";

export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../lib/hooks.js";
export { h };
export const html = htm.bind(h);
