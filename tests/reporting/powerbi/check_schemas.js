// Reads a JSON list of files, and prints where they break the schemas that they name. The argument is the schemas' folder.
const Ajv = require("ajv");
const fs = require("fs");
const path = require("path");

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
// An embedded schema's own $id differs from its file's name, so each is registered under its address.
const loadSchema = async (url) => ({ ...read(path.join(process.argv[2], url.split("/json-schemas/")[1])), $id: url });
const ajv = new Ajv({ loadSchema, strict: false, validateFormats: false, unicodeRegExp: false, inlineRefs: false });

(async () => {
  const faults = [];
  for (const file of read(0)) {
    const document = read(file);
    const validate = await ajv.compileAsync({ $ref: document.$schema });
    if (!validate(document)) faults.push(`${file}: ${ajv.errorsText(validate.errors)}`);
  }
  console.log(JSON.stringify(faults));
})();
