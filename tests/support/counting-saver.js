import { MemorySaver } from "@langchain/langgraph";

/** Counts the checkpoints and the writes of tasks that it is given. */
export class CountingSaver extends MemorySaver {
  count = 0;

  put(...given) {
    this.count++;
    return super.put(...given);
  }

  putWrites(...given) {
    this.count++;
    return super.putWrites(...given);
  }
}
