import { render } from "preact";
import { startSession } from "./api/session";
import { guardDrafts } from "./editor/drafts";
import { App } from "./shell/App";
import { startRouting } from "./shell/route";

startSession();
startRouting();
guardDrafts();
render(<App />, document.body);
