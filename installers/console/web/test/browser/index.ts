// One process runs them all, in this order, in one browser.
import "./access";
import "./editing";
import "./trials";
import "./viewing";
