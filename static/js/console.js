// What every signed-in page loads.
import "./dialogs.js";
import "./fields.js";
import "./keys.js";
import "./lists.js";
import "./live.js";
