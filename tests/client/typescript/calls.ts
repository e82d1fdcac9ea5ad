// Calls the service through the generated client, and returns what came back.
import { client } from "./generated/client.gen.js";
import * as api from "./generated/sdk.gen.js";

export async function main(baseUrl: string) {
  client.setConfig({ baseUrl, auth: "admin" });
  const receipt = await api.addRatings({ body: [{ user: 7, movie: "m0", rating: 5 }] });
  const event = await api.addEvents({ body: { user: "a/b", movie: "m2", type: "play" } });
  const list = await api.recommend({ query: { user: "7", n: 3, exclude: ["m2", "m4"] } });
  const batch = await api.predictMany({ body: { pairs: [{ user: 7, movie: "m2" }] } });
  const user = await api.getUser({ path: { id: "a/b" } });
  const cold = await api.predict({ query: { user: "nobody", movie: "m0" } });
  const file = await api.importRatings({ body: new Blob(["user,movie,rating\n8,m1,4\n"]) });
  const plain = await api.retrain();
  const tuned = await api.retrain({ body: { trainer: "sgd" } });
  return {
    stored: [receipt.data?.stored, event.data?.stored, file.data?.stored],
    movies: list.data?.items.map((item) => item.movie),
    predicted: batch.data?.items.length,
    events: user.data?.events.length,
    code: typeof cold.error === "object" && cold.error.code,
    settings: [plain.data?.settings, tuned.data?.settings],
  };
}
