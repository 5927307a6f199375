// The gateway as a process of its own, so that its work is never counted as a loop's.

import { flushCompileCache } from "node:module";
import { serveParent } from "../../core/child.ts";
import { GatewayHost } from "./gateway-host.ts";

serveParent(await GatewayHost.start());
// Node saves compiled code only at a normal exit, and this process is killed.
flushCompileCache();
