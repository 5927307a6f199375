#!/usr/bin/env node
import { commandLine, launch } from "./launcher.js";

await launch(commandLine(), process.argv.slice(2));
