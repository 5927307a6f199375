#!/usr/bin/env node
import { launch } from "./launcher.js";

await launch("bench/cli/main.ts", process.argv.slice(2));
