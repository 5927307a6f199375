import { emptyCheckpoint } from "@langchain/langgraph";
import { expect, onTestFinished, test } from "vitest";
import { LeaseLost } from "../../shared/state/errors.ts";
import { queryOnce } from "../../shared/state/postgres.ts";
import { openShelf } from "../../shared/state/shelf.ts";
import { tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";
import { openStore } from "./stores.ts";

notePostgres("the fence");

test.skipIf(!DATABASE_URL)(
  "PostgreSQL itself refuses the saves of a holder that has not heard that its lease is lost",
  async () => {
    const place = { id: "task", dir: tempFolder(), database: tempDatabase() };
    const [former, heir] = [await openShelf(place), await openShelf(place)];
    await former.lease();
    const store = await openStore({ ...place, fresh: true, fence: former.fence });
    onTestFinished(() => store.close().then(heir.close));
    const thread = { configurable: { thread_id: "task/run" } };
    const put = () => store.saver.put(thread, emptyCheckpoint(), {}, {});
    const saved = await put();

    await former.close();
    await heir.lease();
    expect(former.leaseLost.aborted).toBe(false);
    await expect(put()).rejects.toThrow(LeaseLost);
    await expect(store.saver.putWrites(saved, [["a", 1]], "t")).rejects.toThrow(LeaseLost);
    expect(await store.saver.getTuple(thread)).toMatchObject({ config: saved, pendingWrites: [] });
    const count = `SELECT sum(saved)::int AS saved FROM ${place.database.schema}.progress`;
    expect(await queryOnce(place.database, count)).toEqual([{ saved: 1 }]);
  },
);
