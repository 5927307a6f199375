// LangGraph's own checkpointers. Each is loaded only when a task is saved in it.
import { damaged, explain } from "../../shared/state/errors.ts";
import { requireDriver } from "../../shared/state/optional.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { errorText } from "../../shared/text/strings.ts";
import { isIntact, withChecksum } from "./checksums.ts";
import type { OpenedStore, Store } from "./store-types.ts";

export { explain, type Store };

/** Of what we add to LangGraph's messages. */
export const FORMAT = 1;
/** Of a task's checkpoints. From format 2 on, every value has a checksum. */
const STORE_FORMAT = 2;

export async function openStore(settings: StoreSettings): Promise<Store> {
  const { redact } = settings;
  const store = await openCheckpointer(settings);
  const { name, saver } = store;
  const { serde } = saver;
  saver.serde = {
    async dumpsTyped(value): Promise<[string, Uint8Array]> {
      const [type, bytes] = await serde.dumpsTyped(value);
      if (type !== "json") return [type, bytes];
      const json = redact ? Buffer.from(redact(new TextDecoder().decode(bytes))) : bytes;
      return [type, withChecksum(json)];
    },
    async loadsTyped(type, data): Promise<unknown> {
      if (type === "json" && !isIntact(data, store.format > 1)) {
        throw damaged(name, "a saved value does not match its checksum, so it was altered");
      }
      return serde.loadsTyped(type, data).catch((error) => {
        throw damaged(name, errorText(error));
      });
    },
  };
  const getTuple = saver.getTuple.bind(saver);
  saver.getTuple = async (config) => {
    const tuple = await getTuple(config);
    if (!tuple || tuple.checkpoint.id === tuple.config.configurable?.checkpoint_id) return tuple;
    throw damaged(name, "a checkpoint stands in the row of another");
  };
  // Otherwise the graph rejects with the driver's error, which could not be told from a bug.
  for (const method of ["getTuple", "put", "putWrites"] as const) {
    const call = saver[method].bind(saver) as (...args: unknown[]) => Promise<never>;
    saver[method] = async (...args: unknown[]) => {
      try {
        const result = await call(...args);
        if (method !== "getTuple") store.onSaved?.();
        return result;
      } catch (error) {
        throw explain(name, error);
      }
    };
  }
  return store;
}

async function openCheckpointer(given: StoreSettings): Promise<OpenedStore> {
  // A fork is opened with the settings of its source, whose lease does not cover it.
  const settings = given.fence?.id === given.id ? given : { ...given, fence: undefined };
  const { database } = settings;
  requireDriver(database ? "postgres" : "sqlite");
  return database
    ? (await import("./postgres-store.ts")).openPostgres({ ...settings, database }, STORE_FORMAT)
    : (await import("./sqlite-store.ts")).openSqlite(settings, STORE_FORMAT);
}
