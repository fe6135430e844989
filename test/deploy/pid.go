package deploy

// PID returns the ID of the operator's latest process.
func (o *Operator) PID() int { return o.process.Pid }
