import { startCopyButton } from "./copy.ts";
import { all } from "./elements.ts";
import { startPrinting } from "./print.ts";
import { startTable } from "./tables.ts";
import { startTimeline } from "./timeline.ts";
import { startView } from "./view.ts";

for (const command of all(".command")) startCopyButton(command);
startTimeline(new Map(all(".listing").map(startTable)));
startView();
startPrinting();
