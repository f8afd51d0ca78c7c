import { memoize } from "es-toolkit";
import * as z from "zod";

/** A faster form of a schema that a pass uses for every object. It is made at its first use, so a start pays nothing for it. */
export const compiled = memoize(z.compile) as typeof z.compile;
