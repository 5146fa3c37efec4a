// Reads a JSON list of M expressions, and prints why Microsoft's parser refuses any of them.
const { DefaultSettings, TaskUtils } = require("@microsoft/powerquery-parser");

const queries = JSON.parse(require("fs").readFileSync(0, "utf8"));
Promise.all(queries.map((query) => TaskUtils.tryLexParse(DefaultSettings, query))).then((tasks) => {
  console.log(JSON.stringify(tasks.filter((task) => !TaskUtils.isParseStageOk(task)).map((task) => task.error.message)));
});
